"""What the pages share: state, jobs, controls and result panels."""

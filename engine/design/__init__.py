"""What a study asks: its outcome, the roles of its annotations, and checks of both."""

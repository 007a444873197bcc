"""The Kalman filter for expression data, and the analyses around it (Kelemen et al. 2006)."""

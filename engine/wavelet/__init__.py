"""A neural network on wavelet or cosine features (Patil, Naik and Pai 2015)."""

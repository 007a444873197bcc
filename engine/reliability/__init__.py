"""Which spots of a two-colour scan to trust (Asyali and Alci 2005)."""

"""Where data comes from: the user's files, named sets, GEO and a laboratory's folder."""

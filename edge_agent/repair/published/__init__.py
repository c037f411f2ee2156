"""Local and IG, as their papers print them. The default methods share their parts."""

"""The learners: each turns targets into a solver's problem, and the solution into a predictor."""

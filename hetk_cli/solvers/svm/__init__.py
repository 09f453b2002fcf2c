"""The SVM's dual problem, and the methods that solve it."""

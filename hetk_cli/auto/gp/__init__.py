"""The members that are Gaussian processes with a learnt kernel. Start at `member`.

- `kernel` gives the kernel's values and gradient. It is a sum of `components`.
- `optimiser` learns the kernel's `hyperparameters`, by the `leave_out` loss on `batches` of rows.
- `likelihoods` say how a target depends on the process.
- `conditioning` turns a `prior` into a `posterior`: exactly or, by an `approximation`, in `cells`.
- `encoding` offers a learnt kernel to the other models.
"""

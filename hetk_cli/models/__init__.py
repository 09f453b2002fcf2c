"""What a model is (`Recipe`), how it is trained (`Training`), and what results (`Fitted`)."""

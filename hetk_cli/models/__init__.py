"""What a model is (`Recipe`), how it is trained (`TrainingSet`), and what results (`Fitted`)."""

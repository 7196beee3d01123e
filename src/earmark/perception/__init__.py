"""How alike two sounds are to a listener: distances, ratings, feature selection and the model."""

"""What vacant cabs' drivers optimise: the taxi model of Araújo (2012), chapter 5."""

"the",

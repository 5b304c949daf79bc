"""The scala tympani, scala vestibuli and modiolus (PreCTseg of Wang et al. 2019)."""

"""The pool of simulated pairs, and the training of the cGAN and the implant detector."""

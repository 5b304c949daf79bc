"""Where each contact lies in the cochlea, and what that means for fitting the implant."""

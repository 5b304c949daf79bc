"""Finding the contacts of an electrode array on the original Post-CT."""

"""Routes with a passenger, by costs learned from fast and slow trips."""

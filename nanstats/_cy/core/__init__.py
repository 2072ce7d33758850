"""What the families of kernels share. All but `objects` are headers, compiled into each user."""

"""What every package needs: errors, labels, files and kernels."""

"""What every part needs: errors, progress, records, the cache, the grid, metrics and class breaks."""

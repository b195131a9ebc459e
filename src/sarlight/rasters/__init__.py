"""SAR rasters in; Cloud-Optimized GeoTIFF, PNG and JPEG out."""

"""Importing heightmaps, and keeping them in the .blend."""

# GDAL may use these drivers alone. Others, such as VRT and WMS, let a file name any path or server.
GDAL_DRIVERS = {
    ".tif": ("GTiff",),
    ".tiff": ("GTiff",),
    ".img": ("HFA", "ENVI"),
    ".bil": ("ENVI", "EHdr"),
    ".flt": ("EHdr",),
    ".dem": ("USGSDEM", "EHdr"),
    ".bt": ("BT",),
    ".ter": ("Terragen",),
    ".dt0": ("DTED",),
    ".dt1": ("DTED",),
    ".dt2": ("DTED",),
    ".webp": ("WEBP",),
}
TEXT_SUFFIXES = (".asc", ".xyz", ".txt", ".csv")
MAP_SUFFIXES = (".png", ".exr", ".pgm", ".raw", ".r16", ".r32", ".hgt", *TEXT_SUFFIXES, *GDAL_DRIVERS)
SUFFIXES = (*MAP_SUFFIXES, ".zip", ".gz")

"""Files photographs under the right person: camera imports, the tray, and putting mistakes right."""

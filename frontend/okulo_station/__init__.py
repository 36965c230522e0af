"""The clinic page, which `okulo station` serves to the browser on its own computer."""

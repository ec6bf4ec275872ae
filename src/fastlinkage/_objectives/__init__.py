"""The cost of a partition: its diameters, radii, centres and spacing."""

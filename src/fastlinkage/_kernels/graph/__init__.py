"""Edge lists, connected components, cliques and minimum spanning trees."""

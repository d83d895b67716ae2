"""Pure geometry: from a graph or a list of runs to the shapes that the templates write out as SVG."""

"""The bundled writer for any subject: a network that names the points, and writes the sentence from their names."""

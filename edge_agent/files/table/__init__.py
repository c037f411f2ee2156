"""CSV and its relatives, read so that every cell left alone can be written back byte for byte."""

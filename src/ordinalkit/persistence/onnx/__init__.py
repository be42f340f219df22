"""Write the graph of a model's predictions as an ONNX file of standard operators."""

// Package nn is what the models are written in: fused gorgonia ops, layers, and
// one training loop.
//
// A model is a struct of layers, made from one [Params]:
//
//	hidden := nn.NewLinear(params, "hidden", 18, 64)
//	output := nn.NewLinear(params, "output", 64, 1)
//
// Its forward pass is written once, as a [Graph] over buffers that the caller refills for each batch:
//
//	x := &nn.Matrix{Cols: 18}
//	y := output.Forward(hidden.ReLU(g.Input(x)))
//
// To predict, [Graph.Compile] the graph, fill x, call [Program.Run] and read
// [Value.Matrix]. To train, end the graph in a [Value.Loss] and pass its builder
// to [Train], which has gorgonia derive the gradients. Widths are fixed when the
// graph is built, but not the number of rows, so nothing is padded.
//
// A new op implements [Op] and joins a graph through [Graph.Apply]. Package nntest checks its gradient.
//
// A Graph, its Program and its buffers belong to one goroutine. Any number of
// graphs may read the same Params while nothing trains them. Mismatched shapes
// are a fault in the model's code, and panic.
package nn

// Package integration joins any encoder to any model, and trains, saves, loads and compares the result.
//
// # Training
//
// Give [Train] executed queries, a base and an encoder:
//
//	queries, err := workload.ReadExecuted("shop.jsonl")
//	dace, err := encoder.Load(checkpoints.DACE)
//	model, err := integration.Train(ctx, queries, integration.Options{Base: mscn.Base{}, Encoder: dace})
//
// The model starts as the encoder's own estimate, scaled to the machine. A linear calibration and then the
// base's network correct it, each only as far as cross-validation on the queries supports.
//
// # Predicting
//
// [Model.Save] writes one file, and [Load] reads it. [Model.Predict] takes plans from [plan.Parse]:
//
//	p, _, err := plan.Parse(explainJSON)
//	millis, err := model.Predict(p)
//
// # Comparing
//
// [Evaluate] gives q-errors, and [Curve] gives them for several [Contender]s as the training queries grow.
package integration

// Package weights finds, downloads and reads checkpoints.
//
// A program that only runs models goes through [gavel/model/catalog], and needs at
// most [ErrRefused], [ErrOffline] and [CacheDir] from here. The rest is for writing
// a model family.
//
// # Finding files
//
// A [Source] is a checkpoint's files: a [Folder], or one commit of a [Hub]
// repository. [Source.Stat] gives a size without downloading, and [Source.Fetch] a
// path on this machine. [ShardNames] says which files hold the tensors that you want.
//
// # Reading them
//
// [OpenSafetensors] maps files into a [Set] of [Tensor] values, [OpenAdapter] reads
// a PEFT LoRA adapter for [MergeLoRA], and [ReadTorch] reads what torch.save wrote
// without running any of it. A tensor is valid until its Set or Adapter is closed.
// [WriteSafetensors] writes a checkpoint.
package weights

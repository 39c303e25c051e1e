// Compiled once for each instruction set, with OPINSUM_KERNELS naming its table. The kernels are headers in an unnamed
// namespace, so that the copies cannot be confused when they are linked together.
#include "instruction_sets.h"
#include "kernels/adagrad.h"
#include "kernels/attention.h"
#include "kernels/attention_backward.h"
#include "kernels/beam_decoder.h"
#include "kernels/checksum.h"
#include "kernels/decoder.h"
#include "kernels/layer.h"
#include "kernels/loss.h"
#include "kernels/lstm.h"
#include "kernels/product.h"
#include "kernels/reader.h"
#include "kernels/search.h"
#include "kernels/topk.h"
#include "kernels/word_chooser.h"

namespace opinsum {

const Kernels OPINSUM_KERNELS = {
    product,
    lstm_forward,
    lstm_backward,
    layer,
    attention_forward,
    attention_backward,
    scores_backward,
    decoder_forward,
    decoder_backward,
    loss_forward,
    loss_backward,
    topk,
    adagrad_rows,
    beam_decoder,
    word_chooser,
    search,
    reader,
    checksums,
};

}  // namespace opinsum

// From the rows of a file to those that a model takes.
#pragma once

#include "data/dataset.h"

namespace helmholtz {

// Fills in --white and --threshold, where they were left to the data.
void settle_grey_levels(DataSettings& data, const Examples& train);

// Whitened, binarized or left alone. What is measured must stay the same, so only training rows,
// whose `split` is 0, are ever binarized afresh.
Examples to_model_values(const Examples& rows, const DataSettings& data, const Whitening& whitening,
                         uint32_t split);

// Both give `data` its shards and what is taken from the training rows, and settle `own` by them.
// Real rows get a whitening unless `data` has one, and only this rank's go through it.
void prepare_binary_rows(const Examples& rows, const RowSplit& split, DataSettings& own,
                         Dataset& data);
void prepare_real_rows(ConstView rows, const RowSplit& split, DataSettings& own, Dataset& data);

}  // namespace helmholtz

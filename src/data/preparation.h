// From the rows of a file to those that a model takes.
#pragma once

#include "data/data_file.h"
#include "data/dataset.h"

namespace helmholtz {

// Its number keeps the random draws for different files apart.
enum class Split : uint32_t { train, valid, test };

// Both give `data` its shards, its sample and its profile, and settle its settings by the training
// rows. Real rows get a whitening unless the profile has one that fits, and only this rank's go
// through it.
void prepare_binary_rows(const Examples& rows, const RowSplit& split, Dataset& data);
void prepare_real_rows(ConstView rows, const RowSplit& split, Dataset& data);

// The same for a table of cells, which gets a coding unless the profile has one, and its validation
// rows.
void prepare_cells(const CellTable& table, const RowSplit& split, bool images, Dataset& data);

// For rows that are no cells, by a profile that `data` has from an earlier run. Nothing is fitted
// but the means.
void prepare_inherited_rows(const Examples& rows, const RowSplit& split, Dataset& data);

// Whether rows that are binarized by chance are drawn now, or left as probabilities. Rounded real
// values get their noise now, or none.
enum class Draw { now, later };

// The `chosen` of the `rows`, in that order: whitened, binarized or left alone, as the training
// rows were. It refuses rows that are on another scale than those.
Examples prepare_held_out(const Examples& rows, std::vector<uint32_t> chosen,
                          const DataSettings& settings, const Profile& profile, Split split,
                          Draw draw = Draw::now);

// All the rows of a later file, or its cells.
Examples prepare_later(const DataFile& file, const DataSettings& settings, const Profile& profile,
                       Split split, Draw draw = Draw::now);

}  // namespace helmholtz

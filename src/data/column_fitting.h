// Choosing a column's levels and bins.
#pragma once

#include "data/column.h"
#include "data/column_kinds.h"

namespace helmholtz {

// The census lists the whole file's cells, and counts the training rows. An ordered column gets at
// most `bins`, unless it has only a few levels.
Column fit_column(const Census& census, ColumnKind kind, bool gap_is_level, size_t bins);

// Where a run of these weights is cut most evenly: from 1 to their number less 1.
size_t even_cut(std::span<const double> weights);

}  // namespace helmholtz

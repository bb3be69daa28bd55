// Filling a table's gaps, and sampling rows of which some cells are given.
#pragma once

#include "models/fitted.h"

namespace helmholtz {

struct RowFills {
  std::vector<size_t> columns;  // that have a gap
  std::vector<CellRow> draws;   // each has a cell for each of those
};

// For each row. Without `draws` it has one best guess. It refuses a family that cannot.
std::vector<RowFills> impute_cells(const Fitted& model, const CellTable& table, Auto<size_t> draws,
                                   uint64_t seed);

// By the model's columns, from 0.
using GivenCells = std::map<size_t, std::string>;

// NAME is a column's name, or its number among the model's columns, from 1.
GivenCells given_cells(const Profile& profile,
                       const std::vector<std::pair<std::string, std::string>>& named);

// Whole rows. Each `block` of a seed has its own random numbers.
std::vector<CellRow> sample_cells(const Fitted& model, const GivenCells& given, size_t count,
                                  uint64_t seed, uint64_t block);

void require_belief_net(const Fitted& model, std::string_view purpose);

}  // namespace helmholtz

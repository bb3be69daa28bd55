#pragma once

#include "analysis/leaderboard.h"
#include "analysis/summary_tables.h"

namespace helmholtz {

// For people: the results, their aggregates, and what was chosen at what cost.
std::vector<TitledTable> readable_tables(const Leaderboard& board);

std::string format_leaderboard(const Leaderboard& board, Format format);

}  // namespace helmholtz

#pragma once

#include "analysis/summary.h"
#include "formats/table.h"

namespace helmholtz {

struct TitledTable {
  std::string title;
  Table table;
};

// As NAME, NAME_low and NAME_high.
void add_estimate(Cells& cells, const std::string& name, const Estimate& estimate);

std::string figure_in_words(const std::string& name);

// "free energy in bits, on the test split"
std::string in_words(const Metric& metric);

// "171.1 [171.0, 171.2]"
std::string in_words(const Estimate& estimate);

// "0.42s" or "3m20s". Empty if it is not known.
std::string cost_in_words(double seconds);

// Which variant is best and how it does on the test split, or why none is. Empty for one variant.
std::string selection_in_words(const Summary& summary);

// For people: a few narrow tables.
std::vector<TitledTable> readable_tables(const Summary& summary);

std::string format_tables(const std::vector<TitledTable>& tables, Format format);
std::string format_summary(const Summary& summary, Format format);

}  // namespace helmholtz

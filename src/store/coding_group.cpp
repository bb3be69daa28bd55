#include "store/coding_group.h"

#include "core/error.h"
#include "core/text.h"

namespace helmholtz {
namespace {

// Calls `visit(name, member)` for each list that a column has.
void for_each_list(const auto& visit) {
  visit("labels", &Column::labels);
  visit("values", &Column::values);
  visit("edges", &Column::edges);
  visit("is_point", &Column::is_point);
  visit("weights", &Column::weights);
  visit("bin_starts", &Column::bin_starts);
}

void for_each_scalar(const auto& visit) {
  visit("smoothing", &Column::smoothing);
  visit("unseen", &Column::unseen);
  visit("step", &Column::step);
  visit("has_gaps", &Column::has_gaps);
  visit("gap_is_level", &Column::gap_is_level);
}

bool is_well_formed(const Column& column) {
  const size_t levels = column.values.size();
  const bool real = column.kind == ColumnKind::real;
  const std::vector<uint64_t>& starts = column.bin_starts;
  return column.weights.size() == levels &&
         column.labels.size() == (column.is_ordered() ? 0 : levels) &&
         column.edges.size() == (real ? levels + 1 : 0) &&
         column.is_point.size() == (real ? levels : 0) && starts.size() > 1 &&
         starts.front() == 0 && starts.back() == levels &&
         std::ranges::adjacent_find(starts, std::greater_equal()) == starts.end();
}

}  // namespace

// The columns' lists lie one after another in NAME, and NAME_count says how long each is.
void write_coding(const hdf5::Node& group, const Coding& coding,
                  const std::vector<double>& unit_means, const hdf5::Node& columns) {
  std::vector<std::string> kinds;
  for (const Column& column : coding.columns) kinds.emplace_back(name_of(column.kind));
  group.add_texts("kind", kinds, columns);
  for_each_scalar([&](const char* name, auto member) {
    std::vector<double> values;
    for (const Column& column : coding.columns) values.push_back(double(column.*member));
    group.add_array(name, values.data(), {&columns});
  });
  for_each_list([&]<class T>(const std::string& name, std::vector<T> Column::*member) {
    std::vector<T> all;
    std::vector<uint64_t> counts;
    for (const Column& column : coding.columns) {
      all.insert(all.end(), (column.*member).begin(), (column.*member).end());
      counts.push_back((column.*member).size());
    }
    if (all.empty()) return;
    group.add_array(name + "_count", counts.data(), {&columns});
    const hdf5::Node scale = group.add_scale(name + "_index", all.size());
    if constexpr (std::is_same_v<T, std::string>) {
      group.add_texts(name, all, scale);
    } else {
      group.add_array(name, all.data(), {&scale});
    }
  });
  const hdf5::Node units = group.add_scale("unit", unit_means.size());
  group.add_array("unit_means", unit_means.data(), {&units});
}

std::shared_ptr<const Coding> read_coding(const hdf5::Node& group) {
  const auto require = [](bool holds) {
    if (!holds) refuse("the lists of data/coding do not fit each other");
  };
  std::vector<Column> columns;
  for (const std::string& kind : group["kind"].texts())
    columns.push_back({enum_named<ColumnKind>(kKindNames, kind)});
  for_each_scalar([&]<class T>(const char* name, T Column::*member) {
    const std::vector<double> values = group[name].values<double>();
    require(values.size() == columns.size());
    for (size_t c = 0; c < columns.size(); ++c) columns[c].*member = T(values[c]);
  });
  for_each_list([&]<class T>(const std::string& name, std::vector<T> Column::*member) {
    if (!group.has(name)) return;
    std::vector<T> all;
    if constexpr (std::is_same_v<T, std::string>) {
      all = group[name].texts();
    } else {
      all = group[name].values<T>();
    }
    const std::vector<uint64_t> counts = group[name + "_count"].values<uint64_t>();
    std::span<const T> rest = all;
    for (size_t c = 0; c < columns.size(); ++c) {
      require(counts.size() == columns.size() && counts[c] <= rest.size());
      (columns[c].*member).assign(rest.begin(), rest.begin() + ptrdiff_t(counts[c]));
      rest = rest.subspan(counts[c]);
    }
  });
  require(std::ranges::all_of(columns, is_well_formed));
  return std::make_shared<Coding>(std::move(columns));
}

}  // namespace helmholtz

#include "search/search_file.h"

#include "core/limits.h"
#include "core/numbers.h"

namespace helmholtz {

Assignments Search::with(Assignments values) const {
  values.insert(given.begin(), given.end());
  values.insert(advised.begin(), advised.end());
  return values;
}

Settings Search::first_settings() const {
  return resolve(with(space.values_at(space.start))).settings;
}

Assignments Search::effective(Assignments values) const {
  const Assignments applying = describe(resolve(with(values)).settings);
  std::erase_if(values, [&](const auto& entry) { return !applying.contains(entry.first); });
  return values;
}

Search read_search(const fs::path& folder) {
  const fs::path path = search_file_in(folder);
  const std::string damaged = path.string() + " is damaged";
  return with_retries([&] {
    const auto root = in_context(damaged, [&] { return hdf5::Node::open(path); });
    check_format(root, path);
    return in_context(damaged, [&] {
      Search search{parse_ini(root.text("given"), "its settings").given,
                    parse_ini(root.text("advised"), "its settings").given,
                    {{}, root["start"].values<double>()},
                    root.integer("has_usual_space") != 0,
                    root.has_attribute("rate_boost") ? root.number("rate_boost") : 1,
                    size_t(root.integer("trials")),
                    parse_ranges(root.text("seeds"), kMaxRuns),
                    root.text("data_fingerprint"),
                    root.has_attribute("parent_checksum") ? root.text("parent_checksum") : ""};
      for (const std::string& axis : root["space"].texts())
        search.space.axes.push_back(parse_axis(axis));
      return search;
    });
  });
}

void write_search(const fs::path& folder, const Search& search) {
  replace_file(search_file_in(folder), [&](const fs::path& temporary) {
    hdf5::write(temporary, [&](const hdf5::Node& root) {
      root.set_integer("format_version", kFormatVersion);
      root.set("given", format_ini({.given = search.given}));
      root.set("advised", format_ini({.given = search.advised}));
      root.set_integer("has_usual_space", search.has_usual_space ? 1 : 0);
      if (search.rate_boost != 1) root.set_number("rate_boost", search.rate_boost);
      root.set_integer("trials", search.trials);
      root.set("seeds", format_ranges(search.seeds));
      root.set("data_fingerprint", search.fingerprint);
      if (!search.parent_checksum.empty()) root.set("parent_checksum", search.parent_checksum);
      const hdf5::Node axes = root.add_scale("axis", search.space.axes.size());
      root.add_texts("space", search.space.texts(), axes);
      root.add_array("start", search.space.start.data(), {&axes});
    });
  });
}

fs::path trial_folder(const fs::path& folder, size_t trial) {
  return folder / fmt::format("trial-{:03}", trial + 1);
}

}  // namespace helmholtz

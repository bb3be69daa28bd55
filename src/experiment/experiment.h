// Experiments: settings with their sweeps and seeds, as .ini files hold them.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "experiment/resolution.h"

namespace helmholtz {

struct SweepAxis {
  std::string name;
  std::vector<std::string> values;
};

struct Experiment {
  Assignments given;
  std::vector<SweepAxis> sweeps;
  std::string seeds;
};

SweepAxis parse_sweep(std::string_view text);  // NAME=A,B

// Errors name `origin` and the line.
Experiment parse_ini(std::string_view text, std::string_view origin);
std::string format_ini(const Experiment& experiment);

// Makes the data sources absolute, taking relative ones from `folder`.
void anchor_sources(Experiment& experiment, const std::filesystem::path& folder);
std::string anchor_source(const std::string& source, const std::filesystem::path& folder);

}  // namespace helmholtz

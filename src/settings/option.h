// Each option is declared once. Its row serves the command line, experiment files, --help, sweeps,
// provenance and the check on resuming.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "settings/settings.h"

// For the rows of a table of options: where a value lives, and what follows from the settings `s`.
#define FIELD(path) ([](auto& s) -> auto& { return s.path; })
#define WHEN(expression) [](const Settings& s) { return expression; }

namespace helmholtz {

// Options are resolved section by section, and within one the common options come before a
// family's.
enum class Section { family, data, method, layers, learning, running };

enum class Role {
  result,       // defines the result
  location,     // says where data lies; what is in it defines the result
  layout,       // says how it lies in its file; likewise
  extendable,   // may grow
  operational,  // may change freely
};

struct Value {
  std::string syntax;
  std::function<void(Settings&, std::string_view)> read;
  std::function<std::string(const Settings&)> write;
  // For a list: drops the values that no layer takes, and says whether there were any.
  std::function<bool(Settings&)> fit_to_layers = {};
};

// Both of these see the options above their own.
struct Default {
  Default(const char* value) : words(value) {}
  Default(const char* words, std::function<std::string(const Settings&)> choose)
      : words(words), choose(std::move(choose)) {}

  std::string words;
  std::function<std::string(const Settings&)> choose;
};
struct Condition {
  std::string words;
  std::function<bool(const Settings&)> holds;
};

struct Option {
  std::string name;
  Value value;
  Default fallback;
  std::string help;
  Condition condition = {};
  Role role = Role::result;
  // For an option that is newer than format 1: the value under which a run goes as it did before.
  std::string absent = {};
  Section section = Section::family;  // these two are filled in from its table
  const Family* family = nullptr;
};

using OptionTable = std::map<Section, std::vector<Option>>;

}  // namespace helmholtz

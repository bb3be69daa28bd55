// A command, and the words that it was called with.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cluster/team.h"
#include "core/error.h"
#include "experiment/experiment.h"
#include "experiment/options.h"
#include "formats/table.h"
#include "settings/values.h"
#include "store/trained_model.h"

namespace helmholtz {

enum ExitStatus : int { kDone = 0, kFailed = 1, kRefused = 2, kStopped = 75 };

// An option of a command, as opposed to a setting of a run.
struct Flag {
  std::string name;
  std::string syntax;  // empty for a switch
  std::string help;
  bool repeats = false;
};

struct Arguments {
  std::string subject;  // the one word that belongs to no option
  std::map<std::string, std::vector<std::string>> flags;
  Assignments settings;
  std::vector<std::string> subjects = {};  // all such words, for a command that takes several

  bool has(const std::string& flag) const { return flags.contains(flag); }
  std::vector<std::string> all(const std::string& flag) const;
  std::string text(const std::string& flag, const std::string& fallback = "") const;
  std::string required(const std::string& flag) const;

  template <class T>
  T get(const std::string& flag, const Codec<T>& codec, std::type_identity_t<T> fallback) const {
    return has(flag) ? in_context("--" + flag, [&] { return codec.read(text(flag)); }) : fallback;
  }
};

struct Command {
  std::string name;
  std::string usage;
  std::string purpose;
  std::vector<std::string> examples;
  std::vector<Flag> flags;
  std::function<int(const Arguments&, const Team& world)> run;
  std::string needs = {};  // what its subject is, if it must have one
  bool takes_settings = false;
  bool uses_ranks = false;
  bool takes_several = false;
};

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);
std::string help_text(const Command& command);

// Flags that several commands share.
Flag format_flag();
Format format_in(const Arguments& arguments);
Flag parameters_flag();
Parameters parameters_in(const Arguments& arguments);

// For the commands that read --data with a trained model.
Flag header_flag();
Flag index_flag();
LaterSource later_source_in(const Arguments& arguments);

// The experiment that the subject names, under the command line's settings and sweeps.
Experiment experiment_in(const Arguments& arguments, std::vector<SweepAxis> more_sweeps = {});

Command train_command();
Command study_command();
Command tune_command();
Command retire_command();
Command evaluate_command();
Command status_command();
Command summary_command();
Command settings_command();
Command report_command();
Command sample_command();
Command recognize_command();
Command impute_command();
Command compress_command();
Command decompress_command();

// These two wrap another command, whose name is their first word that belongs to no option.
Command submit_command(const Command* wrapped);
Command job_command(const Command* wrapped);

}  // namespace helmholtz

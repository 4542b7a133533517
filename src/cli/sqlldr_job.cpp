#include "cli/sqlldr_job.h"

#include "cli/files.h"
#include "core/ascii.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

namespace restock::cli {
namespace {

namespace fs = std::filesystem;

class Keywords {
public:
    explicit Keywords(const std::vector<std::string> &words)
    {
        constexpr std::array positional{"userid", "control", "log", "bad", "data", "discard"};
        size_t position = 0;
        for (const std::string &word : split_at_commas(words)) {
            const size_t equals = word.find('=');
            if (equals == std::string::npos && position >= positional.size())
                throw std::invalid_argument("expected KEY=VALUE, found \"" + word + '"');
            std::string key =
                equals == std::string::npos ? positional[position] : word.substr(0, equals);
            std::transform(key.begin(), key.end(), key.begin(), core::ascii::lower);
            position = equals == std::string::npos ? position + 1 : positional.size();
            if (!values_.emplace(key, unquoted(word.substr(equals + 1))).second)
                throw std::invalid_argument("parameter " + key + " is given twice");
        }
    }

    // Empty if it is not given.
    std::string take(const std::string &key)
    {
        const auto entry = values_.extract(key);
        return entry.empty() ? "" : entry.mapped();
    }

    void apply_rest(ctl::Options &options) const
    {
        for (const auto &[key, value] : values_) {
            const ctl::Options::Outcome outcome = options.set(key, value);
            if (outcome == ctl::Options::Outcome::unknown)
                throw std::invalid_argument("parameter " + key + " is not supported");
            if (outcome == ctl::Options::Outcome::bad_value)
                throw std::invalid_argument("the value of parameter " + key + " is not valid");
        }
    }

private:
    // A comma separates parameters at the end of a word or before a KEY=, unless it is quoted.
    static std::vector<std::string> split_at_commas(const std::vector<std::string> &words)
    {
        std::vector<std::string> parts;
        for (const std::string_view word : words) {
            parts.emplace_back();
            bool quoted = false;
            for (const auto *at = word.begin(); at != word.end(); at++) {
                quoted ^= *at == '\'' || *at == '"';
                const auto *key_end = std::find_if_not(at + 1, word.end(), core::ascii::is_in_name);
                if (*at == ',' && !quoted && key_end != word.end() && *key_end == '=')
                    parts.emplace_back();
                else if (*at != ',' || at + 1 != word.end())
                    parts.back() += *at;
            }
        }
        return parts;
    }

    static std::string unquoted(const std::string &value)
    {
        const bool quoted =
            value.size() > 1 && (value[0] == '\'' || value[0] == '"') && value.back() == value[0];
        return quoted ? value.substr(1, value.size() - 2) : value;
    }

    std::map<std::string, std::string> values_;
};

// A file that exists as named needs no extension.
std::string input_path(const std::string &name, const char *extension)
{
    return fs::exists(name) ? name : ctl::with_default_extension(name, extension);
}

// By default, the other file's name in the current directory, or in the one that is given.
std::string output_path(const std::string &name, const std::string &other, const char *extension)
{
    if (!name.empty() && !fs::is_directory(name))
        return ctl::with_default_extension(name, extension);
    return fs::path(name) / fs::path(other).filename().replace_extension(extension);
}

std::string read_file(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    std::ostringstream text;
    if (!file)
        fail_on_file("read", path);
    text << file.rdbuf();
    return std::move(text).str();
}

std::unique_ptr<ctl::File> parse(const std::string &text, const std::string &path)
{
    ctl::Error error;
    std::unique_ptr<ctl::File> file(ctl::parse(text, error));
    if (file == nullptr)
        throw std::invalid_argument(path + ": line " + std::to_string(error.place.line) +
                                    ", column " + std::to_string(error.place.column) + ": " +
                                    error.message.data());
    return file;
}

// The files that a job writes must not overwrite those that it reads, nor each other's records.
void check_outputs(const SqlldrJob &job)
{
    std::map<fs::path, std::string_view> roles;
    const auto claim = [&](const std::string &path, std::string_view role) {
        if (path.empty() || path == "-" || (fs::exists(path) && !fs::is_regular_file(path)))
            return;
        const std::string_view held =
            roles.emplace(fs::weakly_canonical(fs::absolute(path)), role).first->second;
        if (held != role)
            throw std::invalid_argument('"' + path + "\" cannot be both the " + std::string(held) +
                                        " file and the " + std::string(role) + " file");
    };
    claim(job.control_path, "control");
    for (const SqlldrJob::DataFile &file : job.data) {
        claim(file.is_inline ? "" : file.path, "data");
        claim(file.bad_file, "bad");
        claim(file.discard_file, "discard");
    }
    claim(job.log_path, "log");
}

SqlldrJob::DataFile locate(const SqlldrJob &job, const ctl::Input &input)
{
    SqlldrJob::DataFile file;
    file.is_inline = input.is_inline;
    if (input.is_inline && !job.control->inline_data)
        throw std::invalid_argument("the control file has INFILE * and no BEGINDATA");
    file.path = input.is_inline      ? job.control_path
                : input.file.empty() ? fs::path(job.control_path).replace_extension(".dat").string()
                                     : input.file;
    const std::string &model = file.path == "-" ? job.control_path : file.path;
    file.bad_file = output_path(input.bad_file, model, ".bad");
    if (!input.discard_file.empty() || input.discard_limit || job.control->options.discard_limit)
        file.discard_file = output_path(input.discard_file, model, ".dsc");
    return file;
}

} // namespace

SqlldrJob::SqlldrJob(const std::vector<std::string> &words)
{
    Keywords parameters(words);
    userid = parameters.take("userid");
    exceptions_into = parameters.take("exceptions_into");
    const std::string control_name = parameters.take("control");
    if (control_name.empty())
        throw std::invalid_argument("parameter control is required");
    control_path = input_path(control_name, ".ctl");
    log_path = output_path(parameters.take("log"), control_path, ".log");
    control_text = read_file(control_path);
    control = parse(control_text, control_path);

    ctl::Input &first = control->inputs[0];
    if (const std::string name = parameters.take("data"); !name.empty()) {
        first.file = input_path(name, ".dat");
        first.is_inline = false;
    }
    if (const std::string name = parameters.take("bad"); !name.empty())
        first.bad_file = name;
    if (const std::string name = parameters.take("discard"); !name.empty())
        first.discard_file = name;
    parameters.apply_rest(control->options);

    for (const ctl::Input &input : control->inputs)
        data.push_back(locate(*this, input));
    check_outputs(*this);
}

std::string SqlldrJob::statement() const
{
    // BEGINDATA tells the server where the lines of the first file are counted from.
    const std::string &text = control->statement;
    const bool is_overridden = control->inline_data && !data[0].is_inline;
    return is_overridden ? text.substr(0, text.size() - std::string_view("BEGINDATA").size())
                         : text;
}

bool SqlldrJob::keeps_discards() const
{
    return std::ranges::any_of(data,
                               [](const DataFile &file) { return !file.discard_file.empty(); });
}

} // namespace restock::cli

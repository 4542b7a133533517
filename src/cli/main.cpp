#include "cli/command.h"
#include "cli/interrupt.h"

#include <iostream>
#include <map>

namespace restock::cli {
namespace {

// By name.
std::map<std::string, const Command *> &commands()
{
    static std::map<std::string, const Command *> all;
    return all;
}

void add_connection_options(CLI::App &parser, Server &server)
{
    const auto add = [&](const char *names, std::string &value, const char *help) {
        parser.add_option(names, value, help)->group("Connection");
    };
    add("-d,--dbname", server.dbname, "Database, connection string or URI");
    add("-h,--host", server.host, "Host or socket directory");
    add("-p,--port", server.port, "Port");
    add("-U,--username", server.user, "Role");
}

int report(const std::exception &error, int status)
{
    std::cout.flush();
    std::cerr << "restock: " << error.what() << '\n';
    return status;
}

int perform(const Action &action, const Server &server, const ExitCodes &codes)
{
    try {
        const int status = action(server);
        if (!std::cout.flush())
            throw std::runtime_error("could not write to standard output");
        return status;
    } catch (const CLI::ParseError &error) {
        return report(error, codes.usage);
    } catch (const ConnectionError &error) {
        return report(error, codes.connection);
    } catch (const std::exception &error) {
        return report(error, codes.failure);
    }
}

int run(int argc, char **argv)
{
    CLI::App program("Loads and refreshes a warehouse that has the pg_restock extension.",
                     "restock");
    // -h is the host.
    program.set_help_flag("-?,--help", "Show this help");
    program.set_version_flag("-V,--version", "restock " RESTOCK_VERSION, "Show the version");
    program.require_subcommand(1);

    Server server;
    std::map<std::string, Action> actions;
    for (const auto &[name, command] : commands()) {
        CLI::App &parser = *program.add_subcommand(name, command->summary);
        add_connection_options(parser, server);
        actions[name] = command->declare(parser);
    }

    const auto codes = [&] {
        const auto chosen = program.get_subcommands();
        return chosen.empty() ? ExitCodes() : commands().at(chosen.front()->get_name())->codes;
    };
    try {
        program.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return program.exit(error) == 0 ? 0 : codes().usage;
    }

    catch_interrupts();
    const Action &action = actions.at(program.get_subcommands().front()->get_name());
    const int status = perform(action, server, codes());
    // Work that was committed in spite of the signal is still a success.
    if (status != 0)
        exit_if_interrupted();
    return status;
}

} // namespace

Command::Command(const char *name, const char *summary, Declare declare, ExitCodes codes)
    : summary(summary), declare(declare), codes(codes)
{
    commands()[name] = this;
}

} // namespace restock::cli

int main(int argc, char **argv)
{
    try {
        return restock::cli::run(argc, argv);
    } catch (const std::exception &error) {
        return restock::cli::report(error, restock::cli::ExitCodes().failure);
    }
}

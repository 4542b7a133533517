#include "cli/interrupt.h"

#include <csignal>
#include <iostream>

namespace restock::cli {
namespace {

volatile std::sig_atomic_t received = 0;

} // namespace

void catch_interrupts()
{
    struct sigaction action{};
    action.sa_handler = [](int signal) { received = signal; };
    action.sa_flags = SA_RESETHAND;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

bool interrupted()
{
    return received != 0;
}

void exit_if_interrupted()
{
    if (!interrupted())
        return;
    std::cout.flush();
    std::raise(received);
}

} // namespace restock::cli

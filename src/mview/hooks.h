// What the views need from a process in which the library happens to be loaded.
#pragma once

namespace restock {

void install_mview_hooks();

} // namespace restock

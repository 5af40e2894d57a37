#pragma once

/// Marks what the shared library exports. Everything else is hidden.
#define HOTSTART_API __attribute__((visibility("default")))

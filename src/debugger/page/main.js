// The page as the server gives it. `shared/main.js` starts the same page in a shared file.

import { startPage } from "./app/start.js";
import { startReports } from "./reports/pane.js";
import { startSessions } from "./sidebar/sessions.js";
import { welcome } from "./sidebar/welcome.js";

startPage(() => {
  startReports();
  startSessions();
}, welcome);

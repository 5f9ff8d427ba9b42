use super::judge::Judge;
use super::shell::State;
impl Judge<'_> {
    pub fn inline_python(&mut self, code: &str, _: &[String], state: &State) {
        self.unreadable("runs Python that is not read", code, &state.cwd);
    }
    pub fn inline_javascript(&mut self, code: &str, _: &[String], state: &State) {
        self.unreadable("runs JavaScript that is not read", code, &state.cwd);
    }
}
